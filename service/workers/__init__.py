"""The server's processes: a supervisor that owns the port, and the workers that answer.

The supervisor accepts each connection and hands it to one worker, over the socket that is the
worker's standard input. The end of that input tells the worker to finish. The worker reports in
lines on its standard output.
"""
