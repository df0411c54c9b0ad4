#!/bin/sh
# Every measurement that needs a GPU. $1 holds VOCdevkit, hit_uav and waterfowl.
set -eu
here=$(dirname "$0") out=work_dirs/gpu
mkdir -p "$out"

python "$here/speed.py" --json "$out/speed.json"
python "$here/commands.py" "$1/VOCdevkit" --json "$out/commands.json"

mmcrpn fit "$1/waterfowl/train.json" --out "$out/birds" --minutes 5
mmcrpn predict "$out/birds/model.pth" "$1/waterfowl/images" --out "$out/counts"
mmcrpn convert coco "$1/waterfowl/val.json" --images "$1/waterfowl/images" --merge-repeats \
  --out "$out/truth"
python "$here/large_photos.py" "$out/birds" "$out/truth/val.json" --stock "$out/stock" \
  --json "$out/large_photos.json"

python "$here/accuracy.py" "$1" --rows vgg16 r50-fpn recipe 1-stage
