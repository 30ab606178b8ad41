# The runner's image. To put the runner on top of your agent's own image, Python in it or not:
#   docker build --build-arg BASE_IMAGE=my-agent --tag my-agent-tests .
# `--isolation` builds each stage on its own, through the docker SDK, so nothing here may need BuildKit.
ARG PYTHON_IMAGE=python:3.12-slim-bookworm
ARG BASE_IMAGE=git

FROM ${PYTHON_IMAGE} AS runner
COPY runner/requirements.txt runner/soundstage/isolation/bundle.py /build/
RUN python /build/bundle.py /opt/soundstage /build/requirements.txt --with-python
COPY runner/soundstage /opt/soundstage/source/soundstage
RUN python -m compileall -q -f -j 0 --invalidation-mode unchecked-hash /opt/soundstage/source \
    && chmod -R a+rX /opt/soundstage/source \
    && /opt/soundstage/bin/soundstage --version

# The official image has no bytecode, so each start of Python would compile the standard library,
# and each install would compile pip.
# A container adds its own user to the two files, since that user is not known yet.
FROM ${PYTHON_IMAGE} AS bytecode
RUN python -m compileall -q -j 0 -x '/(site-packages|tests?|idlelib|tkinter|turtle\w*|lib2to3|pydoc_data)\b' \
        /usr/local/lib/python3.* \
    && python -m pip install --help >/dev/null \
    && chmod a+w /etc/passwd /etc/group

# Git is unpacked and not installed, which leaves out Perl and the servers: 70 MB. Node needs libatomic.
FROM bytecode AS git
RUN mkdir /tmp/apt && cd /tmp/apt \
    && apt="apt-get -qq -o Dir::Cache::pkgcache=/tmp/apt/cache -o Dpkg::Use-Pty=0 -o APT::Sandbox::User=root" \
    && $apt update --error-on=any -o Acquire::GzipIndexes=false \
    && $apt download git \
    && DEBIAN_FRONTEND=noninteractive $apt install --no-install-recommends \
        libcurl3-gnutls libpcre2-8-0 libatomic1 >/dev/null \
    && dpkg-deb --fsys-tarfile git_*.deb | tar -x -C / --keep-directory-symlink \
        --exclude=doc --exclude=man --exclude=locale --exclude=gitweb --exclude=scalar --exclude=git-shell \
        --exclude=git-daemon --exclude=git-imap-send --exclude='git-http-*' \
    && git --version \
    && rm -rf /tmp/apt /var/lib/apt/lists/* /var/cache/apt/archives/*.deb /var/cache/apt/*.bin

# One folder is added and nothing is run, so the base keeps its packages, its Python and its user.
FROM ${BASE_IMAGE} AS final
COPY --from=runner /opt/soundstage /opt/soundstage
ENV PATH=${PATH}:/opt/soundstage/bin
ENTRYPOINT ["soundstage"]
CMD ["--help"]
