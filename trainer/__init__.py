"""Turns rows into a model, and a table of ads into a catalogue.

Algorithm 1 of the paper's supplement (training) starts in `solving/forest.py`, and Algorithm 2
(clustering the labels) in `tree/clustering.py`.
"""
