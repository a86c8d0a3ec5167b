import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.engine.threads import share_out


@given(st.integers(0, 3000), st.integers(1, 5))
def test_every_row_is_given_out_once(n_rows, threads):
    done = []
    share_out(lambda span: done.extend(range(n_rows)[span]), n_rows, threads)
    assert sorted(done) == list(range(n_rows))


@pytest.mark.parametrize("start", [0, 256, 512])
def test_failure_on_any_thread_is_raised(start):
    with pytest.raises(ZeroDivisionError):
        share_out(lambda span: 1 / (span.start - start), 10_000, 3)
