#!/usr/bin/env bash
# Builds the Dockerfile and gets a right answer from the container: with Docker where an engine runs, and
# otherwise with buildah, as root, on a Debian base made by mmdebstrap. BASE_IMAGE overrides the base.
set -euo pipefail
cd "$(dirname "$0")/.."
image=privacy-cost:image-test
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
environment=(--env PRIVACY_COST_HOST=127.0.0.1 --env "PRIVACY_COST_PORT=$port")

# Prints the image's command and its health check, from its configuration on standard input.
commands() {
  python3 -c '
import json, sys
config = json.load(sys.stdin)
config = config[0]["Config"] if isinstance(config, list) else config["Docker"]["config"]
print(json.dumps(config["Entrypoint"] + config["Cmd"]))
print(json.dumps(config["Healthcheck"]["Test"][1:]))'
}

if docker info >/dev/null 2>&1; then
  docker build ${BASE_IMAGE:+--build-arg "BASE_IMAGE=$BASE_IMAGE"} --tag "$image" .
  { read -r command; read -r health; } < <(docker image inspect "$image" | commands)
  docker run --rm --read-only --cap-drop ALL "${environment[@]}" --entrypoint python3 "$image" \
    -c "$(cat deploy/image_check.py)" "$command" "$health"
  exit
fi

for program in buildah mmdebstrap; do
  command -v "$program" >/dev/null || { echo "With no Docker engine this needs $program. Install it." >&2; exit 1; }
done
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
builder=(buildah --storage-driver vfs --root "$work/storage" --runroot "$work/run")

if [ -z "${BASE_IMAGE:-}" ]; then
  BASE_IMAGE=localhost/privacy-cost-base
  mmdebstrap --quiet --variant=essential --include=python3,python3-venv,libstdc++6,ca-certificates bookworm "$work/base.tar"
  base=$("${builder[@]}" from scratch)
  "${builder[@]}" add --quiet "$base" "$work/base.tar" /
  "${builder[@]}" config --env PATH=/usr/local/bin:/usr/bin:/bin "$base"
  "${builder[@]}" commit --quiet --rm "$base" "$BASE_IMAGE"
fi
# Behind a package cache with its own authority, pip in the build needs the host's certificates.
"${builder[@]}" bud ${PIP_CERT:+--volume "$PIP_CERT:/etc/ssl/certs/ca-certificates.crt:ro"} \
  --build-arg "BASE_IMAGE=$BASE_IMAGE" --tag "$image" .
{ read -r command; read -r health; } < <("${builder[@]}" inspect --type image "$image" | commands)
container=$("${builder[@]}" from --pull-never "$image")
"${builder[@]}" run "${environment[@]}" "$container" -- python3 -c "$(cat deploy/image_check.py)" "$command" "$health"
