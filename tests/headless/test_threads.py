import time

import pytest

from sparsight.threads import checking_in, thread_map


def test_results_keep_their_order_when_nested():
    assert thread_map(lambda a: thread_map(lambda b: a * b, range(3)), range(9))[4] == [0, 4, 8]


def test_stopping_reaches_work_that_reports_no_progress():
    steps = []

    def long_job(_):
        thread_map(lambda step: steps.append(step) or time.sleep(0.01), range(3000))

    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), checking_in(stop):
        thread_map(long_job, range(4))
    assert 0 < len(steps) < 3000
