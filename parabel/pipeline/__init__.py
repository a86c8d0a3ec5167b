"""The steps of training that need both the trainer and the service."""
