"""Each reader yields chunks of rows, which `trainer.readers.dataset` joins."""
