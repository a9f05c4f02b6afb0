import pytest


def test_lists_every_namespace(np2tf):
    output = np2tf("rules").stdout
    assert all(f"\n{space} (" in output for space in ("numpy", "numpy.ndarray", "numpy.random", "math"))


@pytest.mark.parametrize("name", ["clip", "np.clip", "numpy.clip()"])
def test_describes_one_function(np2tf, name):
    assert "numpy.clip (a, a_min=..., a_max=..., out=None" in np2tf("rules", name).stdout


@pytest.mark.parametrize(
    ("name", "expected"),
    [("np.fft", "irfft"), ("np.max", "limits: no `initial`"), ("savez", "Files"), ("np.float", "Write `float`")],
)
def test_shows_namespaces_limits_and_reasons(np2tf, name, expected):
    assert expected in np2tf("rules", name).stdout


def test_suggests_a_name(np2tf):
    assert "did you mean cumsum" in np2tf("rules", "np.cumsun", status=1).stderr
    assert "`[red]`" in np2tf("rules", "[red]", status=1).stderr


def test_markdown_takes_no_name(np2tf):
    assert np2tf("rules", "--markdown").stdout.startswith("# Supported functions")
    np2tf("rules", "clip", "--markdown", status=2)
