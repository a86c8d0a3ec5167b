"""How good a model is, where its threshold should be, and what changed since the last one."""
