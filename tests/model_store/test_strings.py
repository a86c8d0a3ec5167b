from hypothesis import given
from hypothesis import strategies as st

from model_store.inputs.strings import find_strings, pack_strings, unique_strings

lists = st.lists(st.binary(max_size=3) | st.sampled_from([b"a", b"a\0", b"ab"]), max_size=70)


@given(lists, lists)
def test_strings_are_ordered_and_found_as_python_would(strings, wanted):
    expected = sorted(set(strings))
    distinct, places = unique_strings(pack_strings(strings))
    assert distinct.data.tobytes() == b"".join(expected)
    assert places.tolist() == [expected.index(string) for string in strings]
    found = find_strings(distinct, pack_strings(wanted)).tolist()
    assert found == [expected.index(string) if string in expected else -1 for string in wanted]
