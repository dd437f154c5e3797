defaults: [openml/table@_here_, _self_]
name: openml_blood_transfusion_service_center
table: blood-transfusion-service-center
source:
  openml: {id: 1464}
  fingerprint: "d1314cb72ac026f288c1ebf4e23b7be53ae03665470fad5c2eeb85dee48271e2"
