"""Alert rules, the alerts that they raise, and messages waiting to be sent."""
