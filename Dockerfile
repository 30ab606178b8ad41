# The runner's image. To put the runner on top of your agent's own image, Python in it or not:
#   docker build --build-arg BASE_IMAGE=my-agent --tag my-agent-tests .
# The docker SDK builds this too, so it uses nothing that needs BuildKit.
ARG PYTHON_IMAGE=python:3.12-slim-bookworm
ARG BASE_IMAGE=${PYTHON_IMAGE}

FROM ${PYTHON_IMAGE} AS runner
COPY runner/requirements.txt runner/soundstage/isolation/bundle.py /build/
RUN python /build/bundle.py /opt/soundstage /build/requirements.txt
COPY runner/soundstage /opt/soundstage/source/soundstage
RUN python -m compileall -q -f --invalidation-mode unchecked-hash /opt/soundstage/source \
    && chmod -R a+rX /opt/soundstage/source \
    && /opt/soundstage/bin/soundstage --version

# One folder is added and nothing is run, so the base keeps its packages, its Python and its user.
FROM ${BASE_IMAGE}
COPY --from=runner /opt/soundstage /opt/soundstage
ENV PATH=${PATH}:/opt/soundstage/bin
ENTRYPOINT ["soundstage"]
CMD ["--help"]
