#!/usr/bin/env bash
# Unpacks Debian's Arm libraries, with PoCL, into a folder for qemu-user. It installs nothing.
set -euo pipefail
root=$1
apt=$(mktemp -d)
chmod a+rx "$apt"  # apt downloads as a user of its own
trap 'rm -r "$apt"' EXIT

mkdir -p "$apt"/{lists,archives}/partial
touch "$apt/status"
options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$apt"
         -o Dir::State::status="$apt/status" -o Dir::Cache="$apt")
apt-get "${options[@]}" update
apt-get "${options[@]}" install --yes --download-only --no-install-recommends \
    pocl-opencl-icd ocl-icd-opencl-dev
for package in "$apt"/archives/*.deb; do dpkg --extract "$package" "$apt/root"; done
find "$apt/root" -lname '/*' -printf "$apt/root%l %p\n" | xargs -L1 ln --symbolic --force --relative
mv "$apt/root" "$root"
