# The base of the computer image. chatticusctl adds the worker as one more layer, so this is built only when it changes.
# It passes BASE pinned by digest, from environments/images.lock.
ARG BASE=public.ecr.aws/docker/library/debian:bookworm-slim
FROM ${BASE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates chromium curl fonts-dejavu-core fonts-noto-cjk fonts-noto-color-emoji git nodejs npm \
        poppler-utils python3 python3-pip python3-venv tini unzip \
    && rm -rf /var/lib/apt/lists/*

# Tools run as bot. The worker stays root, which keeps its token out of their reach.
RUN groupadd --gid 10001 bot \
    && useradd --uid 10001 --gid 10001 --create-home --home-dir /home/bot --shell /bin/bash bot \
    && install --directory --owner bot --group bot /workspace

# bot cannot write to the system's directories, so `pip install` and `npm install --global` go to /home/bot/.local.
RUN printf '[global]\nbreak-system-packages = true\n' > /etc/pip.conf \
    && printf 'prefix=/home/bot/.local\n' > /home/bot/.npmrc \
    && chown bot:bot /home/bot/.npmrc
# It comes last, so that nothing which bot installs can replace a program that the worker runs.
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/home/bot/.local/bin

# chatticusctl puts the worker after this.
ENTRYPOINT ["/usr/bin/tini", "-s", "--"]
