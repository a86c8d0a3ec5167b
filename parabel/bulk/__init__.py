"""`parabel predict --input`: files of any length, in constant memory."""
