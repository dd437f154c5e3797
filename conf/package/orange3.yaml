manager: pip
request: [Orange3==3.10.0, --platform=win_amd64, --python-version=3.6]
file: Orange3-3.10.0-cp36-none-win_amd64.whl
sha256: 1e2c6b40e38542fce4811b00b911f0e42530865c11ccb4629ed5ed7f1273fca6
layout: {separator: "\t", skip_lines: 3}
