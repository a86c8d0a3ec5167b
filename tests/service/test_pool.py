import asyncio

import pytest

from service.http.errors import RefusalError
from service.http.pool import Pool


@pytest.mark.parametrize(("max_wait", "n_served"), [(60, 5), (0.01, 2)])
def test_pool_sheds_past_its_queue_and_its_wait_and_recovers(max_wait, n_served):
    async def crowd(pool):
        release = asyncio.Event()

        async def request():
            try:
                async with pool.turn():
                    await release.wait()
                    return await pool.run(str, "served")
            except RefusalError as refusal:
                return refusal.body.code

        requests = [asyncio.create_task(request()) for _ in range(8)]
        await asyncio.wait(requests[n_served:])
        release.set()
        return await asyncio.gather(*requests)

    async def twice():
        pool = Pool(max_queue=3, max_wait=max_wait)
        return [await asyncio.wait_for(crowd(pool), 30) for _ in range(2)]

    assert asyncio.run(twice()) == [["served"] * n_served + ["overloaded"] * (8 - n_served)] * 2
