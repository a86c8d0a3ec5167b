import asyncio

from model_store.model_file import open_model
from service.http.batcher import Batcher
from service.options import SearchOptions
from service.predictor import Predictor


def test_cancelled_or_failed_search_leaves_no_other_waiting(text_file):
    predictor, options = Predictor(open_model(text_file)), SearchOptions()

    async def search():
        batcher = Batcher(predictor)
        batcher.search("sofa", options).cancel()
        searches = [batcher.search(None, SearchOptions(k=1))]
        searches += [batcher.search(text, options) for text in ("drill", "zzz")]
        return await asyncio.wait_for(asyncio.gather(*searches, return_exceptions=True), 60)

    failed, *answers = asyncio.run(search())
    assert isinstance(failed, AttributeError)
    assert answers == [predictor.predict(predictor.text(t), options) for t in ("drill", "zzz")]
