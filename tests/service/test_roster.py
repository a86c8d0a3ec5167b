from service.roster import Roster, Serving
from service.shared_memory import new_shared_file

OLD, NEW = Serving("00ff000000000001", 1.5), Serving("ffffffffffffffff", 2.5)


def test_model_of_a_dead_worker_is_not_served_but_is_kept_for_its_replacement():
    with new_shared_file() as file:
        workers, supervisor = (Roster(file.fileno(), ["ads", "tags"], 3) for _ in range(2))
    assert (supervisor.serving("ads"), workers.last_served(0, "ads")) == ({}, None)
    workers.set_serving(0, "ads", NEW)
    workers.set_serving(1, "ads", OLD)
    assert (supervisor.serving("ads"), supervisor.serving("tags")) == ({0: NEW, 1: OLD}, {})
    supervisor.mark_dead(1)
    assert workers.serving("ads") == {0: NEW}
    assert [workers.last_served(worker, "ads") for worker in range(3)] == [NEW, OLD, NEW]
