manager: pip
request: [wildwood==0.3, --python-version=3.8]
file: wildwood-0.3-py3-none-any.whl
sha256: 516eefd462a907d4dd9f80e0935e3d04fc9df79492fb1d4867e4cdf7253fcc58
