"""Each reader yields chunks of rows, which `trainer.dataset` joins."""
