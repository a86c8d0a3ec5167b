"""Running the trainer's tasks on a Dask cluster, which does the scheduling and the retries."""
