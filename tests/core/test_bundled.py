import pytest

from specsim.core.bundled import bundled
from specsim.core.yamlfile import read_yaml


@pytest.mark.parametrize(
    "folder", ["experiments", "channels", "channels/plans", "topologies", "cpus", "regulations"]
)
def test_every_bundled_file_is_settings_under_a_description(folder):
    files = bundled(folder)
    assert files
    opening = "description: " if folder == "experiments" else "# "
    for name, path in files.items():
        assert path.name == f"{name}.yaml"
        assert path.read_text(encoding="utf-8").startswith(opening), name
        assert isinstance(read_yaml(path).data, dict), name
