# Any base with Python 3.11 or newer, its venv module and libstdc++ will do.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY requirements/build.txt requirements/runtime.txt ./
RUN python3 -m venv /opt/build && /opt/build/bin/pip install -r build.txt \
    && python3 -m venv /opt/service && /opt/service/bin/pip install -r runtime.txt
COPY pyproject.toml README.md ./
COPY service service
RUN /opt/build/bin/hatchling build --target wheel && /opt/service/bin/pip install --no-deps dist/*.whl

FROM ${BASE_IMAGE}
COPY --from=build /opt/service /opt/service
ENV PATH=/opt/service/bin:$PATH PRIVACY_COST_HOST=0.0.0.0 PYTHONDONTWRITEBYTECODE=1
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s CMD ["python3", "-c", "import http.client, os, sys; port = os.environ.get('PRIVACY_COST_PORT', ''); c = http.client.HTTPConnection('127.0.0.1', int(port) if port.isdigit() else 8000, timeout=4); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["privacy-cost"]
CMD ["serve"]
