FROM python:3.12-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/protest && /opt/protest/bin/pip install --no-cache-dir .

FROM python:3.12-slim
COPY --from=build /opt/protest /opt/protest
RUN useradd --uid 10001 --no-create-home protest && install -d -o protest -m 700 /data
ENV PATH=/opt/protest/bin:$PATH PROTEST_DATA=/data PROTEST_LISTEN=0.0.0.0:8079
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8079
HEALTHCHECK --interval=30s --timeout=10s --start-period=20s CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PROTEST_LISTEN'].rpartition(':')[2]), timeout=8); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["protest"]
CMD ["serve"]
