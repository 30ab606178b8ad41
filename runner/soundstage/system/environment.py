"""Where the runner runs, and which of its variables a process that it starts may inherit."""

import os
from collections.abc import Iterable, Mapping

NETWORK = "SOUNDSTAGE_NETWORK"
"""In the container of a run: the name of its network, which may be `none`."""

INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LANGUAGE"),
    *("LC_ALL", "LC_CTYPE", "LC_COLLATE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "VIRTUAL_ENV", "CONDA_PREFIX"),
    *("PYENV_ROOT", "PYENV_VERSION", "UV_CACHE_DIR", "UV_PROJECT_ENVIRONMENT", "TIKTOKEN_CACHE_DIR"),
    *("NODE_PATH", "NVM_DIR", "VOLTA_HOME", "BUN_INSTALL", "DENO_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
    *("JAVA_HOME", "CLASSPATH", "DOTNET_ROOT", "GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE"),
    *("CARGO_HOME", "RUSTUP_HOME", "GEM_HOME", "GEM_PATH", "BUNDLE_PATH"),
)


def inherited(environ: Mapping[str, str], extra: Iterable[str] = ()) -> dict[str, str]:
    """The allowlisted variables and those named in `extra`. Keys and tokens are not on the list."""
    return {name: environ[name] for name in (*INHERITED, *extra) if name in environ}


def in_container() -> bool:
    """By the marks that Docker, Podman and Kubernetes leave."""
    marks = ("/.dockerenv", "/run/.containerenv")
    return any(map(os.path.exists, marks)) or bool(os.environ.get("KUBERNETES_SERVICE_HOST"))
