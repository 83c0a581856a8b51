import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamproc.state.log import START, Log
from streamproc.state.store import Store

steps = st.tuples(st.sampled_from(["add", "drop", "edit", "store", "restart"]), st.integers(0, 150))


@given(st.lists(steps, max_size=40), st.sampled_from([np.int64, object]))
def test_a_stored_log_holds_its_live_rows_and_no_others(steps, dtype):
    disk, expected, end = {}, {}, 0
    value = str if dtype is object else int

    def opened():
        store = Store(lambda _: list(disk.items()))
        return store, Log(store, "log", dtype)

    store, log = opened()
    for step, count in [*steps, ("restart", 0)]:
        if step == "add":
            added = {serial: value(serial) for serial in range(end, end + count)}
            log.extend(np.array(list(added.values()), dtype))
            expected, end = expected | added, end + count
        elif step == "drop":
            expected = dict(list(expected.items())[count:])
            log.ring.span[START] = end - len(expected)
        elif step == "edit" and expected:
            serial = list(expected)[count % len(expected)]
            log[np.array([serial])] = expected[serial] = value(-count)
        else:
            disk = {key: row for key, row in (disk | store.changes()).items() if row is not None}
            assert len(disk) <= len(expected) // 32 + 2
        if step == "restart":
            store, log = opened()
        assert dict(zip(*log.all(), strict=True)) == expected
