"""Reading DATA. `data` is the way in, or `click_lines` where each line of a log counts.

`files` picks a reader for each file. It yields chunks of rows, which `dataset` joins.
"""
