"""A program is told all that the commands warn of."""

import numpy as np
import pytest

import specsim
from specsim.cli import main
from tests.study.samples import small

BRIEF = {"type": "table", "data": np.eye(3)[[0, 0]], "values": "idle", "interval": "1s"}
WRAPS = small(channels=BRIEF, runs=1, protocols=["plain"])
SAYS = "wraps round"


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.usefixtures("blank_figures")
def test_a_study_warns_at_the_callers_line_and_wherever_it_is_shown(tmp_path, capsys):
    with pytest.warns(specsim.ExperimentWarning) as caught:
        specsim.run(WRAPS, out=tmp_path, report=False)
    assert [each.filename for each in caught if SAYS in str(each.message)] == [__file__]
    results = specsim.read(tmp_path)
    with pytest.raises(SystemExit, match="0"):
        main(["report", str(tmp_path)])
    for shown in (str(results), results._repr_html_(), capsys.readouterr().err):
        assert SAYS in squeezed(shown)


def test_a_design_warns_of_what_it_found():
    question = WRAPS | {"algorithm": "uniform", "design": {"success": "50%", "max_runs": 40}}
    with pytest.warns(specsim.ExperimentWarning) as caught:
        found = specsim.design(question, jobs=1)
    assert [each.filename for each in caught if SAYS in str(each.message)] == [__file__]
    assert SAYS in squeezed(str(found))


@pytest.mark.filterwarnings("error")
def test_a_note_that_is_no_warning_is_only_shown():
    results = specsim.run(small(runs=1, design={"success": "50%"}))
    assert "`design` is ignored" in str(results)
