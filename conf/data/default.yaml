# Where data sets are kept and how they are fetched. No setting here changes a number.
folder: data
routes: [local, url, openml, package] # tried in this order; leave out any that must not be used
timeout: 15 # seconds that a data host or OpenML may stay silent
attempts: 3 # for a host that answers but is busy, or breaks off
time_limit: 900 # seconds for one download
openml_server: https://www.openml.org/api/v1/xml
