"""From fitted weights to a calibrated model folder."""
