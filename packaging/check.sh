#!/usr/bin/env bash
# Try a Linux build as a stranger would: packaging/check.sh SCANS [WORK] [DIST]
# SCANS is a folder of T1 scans that must all be scored. WORK and DIST are those of build.py.
# Run it as root: it drops to the user nobody, in private network and mount namespaces.
# Needs xvfb, xdotool, util-linux and libwayland-{client0,cursor0,egl1}.
set -euo pipefail

[[ -n ${CHECK_DISPLAY:-} ]] || CHECK_DISPLAY=1 exec xvfb-run -a -s "-screen 0 1366x768x24" "$0" "$@"
root=$(realpath "$(dirname "$0")/..")
scans=$(realpath "${1:?usage: check.sh SCANS [WORK] [DIST]}")
work=$(realpath "${2:-$root/build/frozen}")
dist=$(realpath "${3:-$root/dist}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
app="$scratch/moved é 脑/ad-viewer"

step() { printf '\n== %s (at %s s)\n' "$1" "$SECONDS"; }
fail() { echo "FAILED: $1"; exit 1; }
newest() { ls -t "$@" | head -n 1; }

# Becomes the app: not root, no network, nothing on PATH, the checkout and the build out of sight.
# The file named by MISSING, if any, looks empty to it.
stranger() {
    exec unshare --net --mount bash -c '
        mount -t tmpfs none "$1" && { [[ ! -d $2 ]] || mount -t tmpfs none "$2"; } || exit
        [[ -z ${MISSING:-} ]] || mount --bind /dev/null "$MISSING" || exit
        exec setpriv --reuid nobody --regid nogroup --clear-groups env -i "${@:3}"' - \
        "$work" "$root" PATH=/nonexistent HOME="$scratch/home" LANG=C.UTF-8 \
        DISPLAY="$DISPLAY" XAUTHORITY="$scratch/xauthority" "$app/ad-viewer" "$@"
}

step "Unpack the archive in another folder"
mkdir -p "$(dirname "$app")" "$scratch/home"
tar -xf "$(newest "$dist"/*.tar.gz)" -C "$(dirname "$app")"
cp -rL "$scans" "$scratch/scans"
cp "$XAUTHORITY" "$scratch/xauthority"
chmod -R a+rX "$scratch/scans" "$scratch/xauthority"
chmod a+rx "$scratch"
chown nobody "$scratch/home"
cd "$scratch/home"
bytes=$(du -sb "$app" | cut -f1)
echo "$((bytes / 1000000)) MB unpacked"
limit=$(cd "$root/packaging" && "$work/env/bin/python" -Bc "import build; print(build.MAX_BYTES)")
((bytes <= limit)) || fail "the app is above $((limit / 1000000)) MB"

step "Every library can be loaded"
unloadable=$(find "$app" -type f -name "*.so*" -size +1k -print0 | # smaller ones are linker scripts
    LD_LIBRARY_PATH="$app/_internal" xargs -0 ldd 2>&1 |
    grep -E "not found|error while|not a dynamic") || true
[[ -z $unloadable ]] || fail "$unloadable"

step "Qt's licence ships, and nothing that is under the GPL alone"
ls "$app"/_internal/licences/Qt/*-{LGPL,GPL}-3.txt
gpl=$(find "$app" | grep -Ei "darkgarden|libreadline|libgdbm|libQt6(Charts|Graphs|VirtualKeyboard)") || true
[[ -z $gpl ]] || fail "$gpl"

step "The window opens once, and its worker opens no other"
stranger --sample &
window=$!
worker_maps() { for child in $(pgrep -P $window); do cat "/proc/$child/maps"; done; }
until worker_maps | grep libtorch_cpu >/dev/null; do
    kill -0 $window || fail "the window closed"
    ((SECONDS < 600)) || { kill $window; fail "no worker started"; }
    sleep 0.5
done
sleep 3
windows=$(xdotool search --onlyvisible --name "AD Viewer" | wc -l)
cursor=$(grep -c "_internal/.*libxcb-cursor" /proc/$window/maps || true)
kill $window
((windows == 1)) || fail "$windows windows are open"
((cursor > 0)) || fail "libxcb-cursor is not the app's own"

step "A missing system library is named"
message=$(MISSING=$(ldconfig -p | awk '/libEGL.so.1/ && !n++ {print $NF}') stranger 2>&1) || true
echo "$message"
[[ $message == *libegl1* ]] || fail "the message does not name libegl1"

step "The self-test passes"
(stranger --self-test)

step "Every scan is scored"
(stranger --analyze "$scratch/scans" --out results --heatmaps --report --jobs 2)

step "Two visits are compared"
first=$(find "$scratch/scans" -name "*.nii*" | sort | head -n 1)
cp "$first" "$scratch/scans/again-${first##*/}"
(stranger --compare "$first" "$scratch/scans/again-${first##*/}" --years 1 --out change --report)
ls change/*.pdf

step "It works without standard streams"
(stranger --analyze --sample --timeout 300 --out silent <&- >&- 2>&-)
grep -q ",scored," silent/results.csv || fail "no result was written"

step "The .deb holds the app, its menu entry, its icon and the NIfTI types"
dpkg-deb --extract "$(newest "$dist"/*.deb)" "$scratch/deb"
"$scratch/deb$(readlink "$scratch/deb/usr/bin/ad-viewer")" --version
cd "$scratch/deb/usr/share"
grep "MimeType=.*nifti" applications/ad-viewer.desktop
ls icons/hicolor/*/apps/ad-viewer.* mime/packages/ad-viewer.xml

# These environments borrow the build's libraries, so that torch is not downloaded again.
cd "$scratch/home"
for package in "$(newest "$dist"/*.whl)" "git+file://$root"; do
    step "pip install $package"
    "$work/env/bin/python" -m venv --clear --system-site-packages --without-pip "$scratch/venv"
    "$scratch/venv/bin/python" -m pip install --quiet --no-deps --ignore-installed "$package"
    "$scratch/venv/bin/python" -c "
import sys, ad_viewer.runtime.files as own
assert own.RESOURCES.is_relative_to(sys.prefix), own.RESOURCES"
    unshare --net "$scratch/venv/bin/ad-viewer" --analyze --sample
done

step "All checks passed"
