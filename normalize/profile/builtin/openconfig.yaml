name: openconfig
description: Any switch with the standard OpenConfig models
sources: [gnmi]
subscriptions:
  - {path: "/interfaces/interface[name=*]/state"}
  - {path: "/qos/interfaces/interface[interface-id=*]/output/queues"}
rules:
  - under: /interfaces/interface[name=$port]/state
    leaves:
      oper-status: port.up
      counters/in-octets: port.rx_bytes
      counters/out-octets: port.tx_bytes
