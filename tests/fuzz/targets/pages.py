"""Any markup gives text."""

import parabel


def seeds():
    return [
        b"<!doctype html><title>Drills</title><meta name=description content='18v &amp; more'>",
        b"<body><nav>home</nav><h1>Saw</h1><script>a<b</script><p>3/4&nbsp;in<!-- c --><img alt=x>",
        b"<div id=header class='a cookie-banner'>x</div><main role=main><p hidden>a<p>b</main>",
        b'<table><tr><td style="display: none">a<td>&#x1F600;&#0;&#55296;<svg><title>b</svg><br/>',
        "<meta property=og:title content=é><ul><li>İ<li><aside><h1>电钻</h2><![CDATA[x]]>".encode(),
    ]


def check(data):
    text = parabel.page_text(data.decode(errors="replace"))
    assert text.encode().decode() == " ".join(text.split())
