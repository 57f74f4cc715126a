FROM python:3.15-slim

# "postgres,models" adds torch and transformers, for a GPU worker.
ARG EXTRAS=postgres

# Triton compiles its kernel launchers at run time, so torch needs a C compiler and libc headers.
RUN case "${EXTRAS}" in *models*) compiler="gcc libc6-dev" ;; esac \
    && apt-get update \
    && apt-get install -y --no-install-recommends wordnet-base ${compiler} \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home segue \
    && install -d -o segue -g segue -m 700 /data

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.lock "/source[${EXTRAS}]"

USER segue
ENV SEGUE_HOME=/data HF_HOME=/data/hub
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["segue"]
CMD ["serve", "--host", "0.0.0.0"]
