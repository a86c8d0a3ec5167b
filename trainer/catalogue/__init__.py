"""From a table of ads to a catalogue that a server can map."""
