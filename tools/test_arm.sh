#!/usr/bin/env bash
# Run exactness tests on an emulated Graviton 2 (Neoverse N1: `sdot`, but no i8mm). Arguments replace the selection.
# Needs Debian's apt and a Python with pip, but not root. All that it fetches stays in build/arm.
set -euo pipefail
cd "$(dirname "$0")/.."
arm=$PWD/build/arm

# unpack ARCHITECTURE FOLDER PACKAGE...: these packages and what they depend on, through an apt state of our own.
unpack() {
    local state=$arm/apt/$1 folder=$2 package
    local options=(
        -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o Debug::NoLocking=true
    )
    mkdir -p "$state"/{lists,archives}/partial "$folder/usr/lib"
    touch "$state/status"
    ln -s usr/lib "$folder/lib"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install --yes --download-only --no-install-recommends "${@:3}"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$folder"
    done
}

set_up() {
    rm -rf "$arm"
    unpack "$(dpkg --print-architecture)" "$arm/qemu" qemu-user-static
    unpack arm64 "$arm/root" python3 libstdc++6
    rm -rf "$arm/apt"
    # With -0, `sys.executable` is this wrapper, so tests can start Python again without binfmt_misc.
    cat > "$arm/python" <<'END'
#!/bin/sh
arm=$(dirname "$0")
export PYTHONHOME="$arm/root/usr" PYTHONPATH="$arm/../../src:$arm/wheels" PYTHONNOUSERSITE=1
exec "$arm/qemu/usr/bin/qemu-aarch64-static" -cpu "${QEMU_CPU:-neoverse-n1}" -L "$arm/root" -0 "$0" \
    "$arm/root/usr/bin/python3" "$@"
END
    chmod +x "$arm/python"
    "${PYTHON:-python3}" -m pip install --quiet --constraint constraints.txt --target "$arm/wheels" --only-binary :all: \
        --python-version "$("$arm/python" -c 'import platform; print(platform.python_version())')" \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux2014_aarch64 \
        hypothesis numba pytest scipy threadpoolctl
}

recipe=$({ declare -f unpack set_up; cat constraints.txt; } | sha256sum)
if [[ ! -f $arm/recipe || $(< "$arm/recipe") != "$recipe" ]]; then
    set_up
    echo "$recipe" > "$arm/recipe"
fi

if (($# == 0)); then
    selection=(
        "sdot_compiles or test_hard_data and (euclidean or gaussian) or tile_edge"
        "or largest_products or more_columns or every_magnitude"
        "or every_round and 21-70 or ties_scales"
        "or equals_the_definition and (float32 or giant)"
    )
    set -- tests/kernels/test_instructions.py tests/search/test_{exactness,lloyd,sketched}.py -k "${selection[*]}"
fi

unset NEARKIN_INSTRUCTIONS
export OPENBLAS_NUM_THREADS=1
"$arm/python" -c 'from nearkin.kernels.instructions import CHOSEN; assert CHOSEN.name == "sdot", CHOSEN.name'
echo "sdot was chosen"
exec "$arm/python" -m pytest -q -p no:cacheprovider "$@"
