"""Any markup gives text."""

import parabel


def seeds():
    return [
        b"<!doctype html><title>Drills</title><meta name=description content='18v &amp; more'>",
        b"<body><nav>home</nav><h1>Saw</h1><script>a<b</script><p>3/4&nbsp;in<!-- c --><img alt=x>",
    ]


def check(data):
    parabel.page_text(data.decode(errors="replace")).encode()
