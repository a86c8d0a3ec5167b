Results = dict


def write_report(r, d):
    pass
