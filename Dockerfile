# The HTTP service on a GPU. This image has never been built or run; see docs/gpu.md.
# CUDA's libraries come from PyPI, and the driver from the NVIDIA Container Toolkit.

FROM python:3.12-bookworm AS build
# tensorrt,cpu,serve or rtx,cpu,serve give the tensorrt backend instead.
ARG EXTRAS=gpu,serve
COPY . /source
RUN python -m venv /opt/qgdeploy \
    && /opt/qgdeploy/bin/pip install --no-cache-dir "/source[${EXTRAS}]" \
    && /opt/qgdeploy/bin/python -c "import qgkernels.native"

FROM python:3.12-slim-bookworm
COPY --from=build /opt/qgdeploy /opt/qgdeploy
RUN useradd --create-home qgrun && install --directory --owner qgrun /cache
USER qgrun
ENV PATH=/opt/qgdeploy/bin:$PATH \
    XDG_CACHE_HOME=/cache \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Compiled kernels and engines, which are slow to make again.
VOLUME /cache
EXPOSE 8000
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["qgrun", "serve", "--host", "0.0.0.0", "--port", "8000"]
# A backend that is named starts or exits, so the service never runs on the CPU unnoticed.
CMD ["--backend", "cuda"]
