import pytest


@pytest.mark.parametrize(
    ("name", "value"),
    [("MARQAB_TIMEZONE", "Beirut"), ("MARQAB_REQUEST_BUDGET", "{x: 1}"), ("MARQAB_PORT", "-1")],
)
def test_a_wrong_setting_is_refused_at_the_start_in_one_sentence(cli, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    done = cli("watch", "list", check=False)
    assert (done.returncode, done.stderr.count("\n"), name in done.stderr) == (1, 1, True)


@pytest.mark.parametrize(
    ("machine", "chosen", "zone"),
    [
        ("Asia/Beirut", "", "Asia/Beirut"),
        ("Asia/Beirut", "UTC", "UTC"),
        ("Etc/UTC", "", "UTC"),
        ("Nowhere/Known", "", "UTC"),
        (None, "", "UTC"),
    ],
)
def test_days_follow_the_computers_zone_unless_one_is_set(
    configure, monkeypatch, machine, chosen, zone
):
    monkeypatch.setattr("marqab.settings.get_localzone_name", lambda: machine)
    assert configure(timezone=chosen).timezone == zone
