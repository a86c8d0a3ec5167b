# Any image with Python 3.11 or later, with venv, can be the base.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
COPY . .
RUN python3 -m venv /opt/parabel \
    && /opt/parabel/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM ${BASE}
COPY --from=build /opt/parabel /opt/parabel
RUN useradd --create-home --uid 10001 parabel
USER 10001
ENV PATH=/opt/parabel/bin:$PATH HOME=/home/parabel PARABEL_HOST=0.0.0.0 PARABEL_PORT=8000
EXPOSE 8000
# A new container compiles its kernels for the CPU that it finds, and is not ready until then.
HEALTHCHECK --interval=10s --start-period=120s CMD ["python", "-c", \
    "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"PARABEL_PORT\"]}/readyz')"]
ENTRYPOINT ["parabel"]
CMD ["demo"]
