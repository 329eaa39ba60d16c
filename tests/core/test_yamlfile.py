import pickle
from itertools import product

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from specsim.core.errors import InputError
from specsim.core.yamlfile import dump_yaml, one_line, parse_yaml, read_yaml, replace_scalars


def parsed(text):
    return parse_yaml(text, "f.yaml").data


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("868.1e6", 868_100_000),
        ("5e-3", 0.005),
        ("1e4", 10_000),
        ("100_000", 100_000),
        ("-.5", -0.5),
        ("TRUE", True),
        ("~", None),
        ("no", "no"),
        ("010", "010"),
        ("1:30", "1:30"),
        ("2024-01-01", "2024-01-01"),
        (".nan", ".nan"),
        ("'1e4'", "1e4"),
    ],
)
def test_scalars_are_read_as_people_mean_them(text, value):
    assert parsed(f"key: {text}") == {"key": value}


def test_a_number_keeps_its_spelling():
    number = pickle.loads(pickle.dumps(parsed("1.10")))
    assert (number, str(number), one_line([number])) == (1.1, "1.10", "[1.10]")


def test_every_key_has_the_line_where_it_was_written():
    document = parse_yaml("x-a: &a\n  p: 1\n  q: 2\nb:\n  - 5\n  - <<: *a\n    q: 3\n", "f.yaml")
    assert document.data["b"] == [5, {"p": 1, "q": 3}]
    keys = [("b",), ("b", 0), ("b", 1, "p"), ("b", 1, "q")]
    assert [document.lines[key] for key in keys] == [4, 5, 2, 7]


def test_merges_agree_with_pyyaml():
    text = "a: &a {p: 1, q: 1}\nb: &b {<<: *a, q: 2, r: 2}\nc: {r: 3, <<: [*b, *a]}\nd: {'<<': 1}"
    assert parsed(text) == yaml.safe_load(text)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n  b: 1\n  b: 2", r"f.yaml:3: a.b: repeated key, first on line 2"),
        ("a: !!python/object/apply:os.getcwd []", r"f.yaml:1: a: the tag .* is not supported"),
        ("a:\n\tb: 1", r"f.yaml:2: not valid YAML: .*indent with spaces"),
        ("a: [1, 2\nb: 3", r"f.yaml:2: not valid YAML: .*from line 1.*closing bracket"),
        ("node: *", r"f.yaml:1: .*quote a pattern"),
        ("a: 1\n---\nb: 1", "one experiment in a file"),
        ("[1]: 2", "a key must be a name"),
        ("a: {<<: 1}", "merges mappings only"),
        ("a: &a [*a]", "contains itself"),
        ("a: &a {<<: *a}", "contains itself"),
        (b"a: \xff\xfe", "save it as UTF-8"),
        pytest.param("a: \udcff", "save it as UTF-8", id="surrogate"),
        pytest.param("[" * 100 + "]" * 100, "nested too deeply", id="deep"),
        pytest.param("- " * 400_000, "nest", id="deeper than the stack"),
        pytest.param(LAUGHS, r"f.yaml:\d+: .*limit of 1 MB", id="aliases"),
        pytest.param("#" * 1_000_001, "limit of 1 MB", id="large"),
    ],
)
def test_bad_yaml_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parsed(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "f.yaml").write_bytes("a: µs\r\nb: 2\r\n".encode(encoding))
    assert read_yaml(tmp_path / "f.yaml").data == {"a": "µs", "b": 2}


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.yaml: cannot be read"):
        read_yaml(tmp_path / "gone.yaml")


TEXTS = st.text() | st.sampled_from(["1e5", "1_0", "tRuE", "null", "<<", "", "no", "a: b", "a, b"])
SCALARS = st.none() | st.booleans() | st.integers(-(10**20), 10**20) | TEXTS
DATA = st.recursive(
    SCALARS | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@given(DATA)
def test_what_is_written_reads_back(data):
    assert parsed(dump_yaml({"key": data})) == {"key": data}
    assert parsed(f"[{one_line(data)}]") == [data]


@given(st.text("ab1 :-[]{},&*!<|>'\"#\n\t?%", max_size=20))
def test_any_text_is_data_or_an_input_error(text):
    try:
        document = parse_yaml(text, "f.yaml")
    except InputError as error:
        assert str(error).startswith("f.yaml:")  # noqa: PT017
    else:
        assert all(1 <= line <= text.count("\n") + 2 for line in document.lines.values())


def test_paragraphs_are_written_as_lines_and_read_back_unchanged():
    assert dump_yaml({"a": "One.\nTwo.", "b": []}) == "a: |-\n  One.\n  Two.\nb: []\n"
    for letters in product("a #\n", repeat=4):
        data = {"text": "".join(letters), "list": ["".join(letters), {}]}
        assert parsed(dump_yaml(data)) == data


@pytest.mark.parametrize("style", [None, "'", '"', "|", ">"])
@pytest.mark.parametrize("value", ["old", "an old file\nof ours\n", "an old " * 30 + "é"])
def test_a_scalar_is_replaced_in_any_style(style, value):
    data = {"before": value, "list": [value, "kept"], "after": "kept"}
    text = "# an old comment\n" + yaml.safe_dump(data, default_style=style, sort_keys=False)
    replaced = replace_scalars(text, lambda scalar: scalar.replace("old", "new: #"))
    new = value.replace("old", "new: #")
    assert yaml.safe_load(replaced) == {"before": new, "list": [new, "kept"], "after": "kept"}
    assert replaced.startswith("# an old comment\n")
