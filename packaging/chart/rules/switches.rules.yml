# Finds the cables whose switch end has no sFlow series. docs/collectors/sflow.md gives the cures.
groups:
  - name: fabricscope-switches
    rules:
      # A port that a node hears over LLDP, and that no switch's sFlow has under the same two names.
      # Where no switch sends sFlow there is nothing to join.
      - record: port:fabric_switch_not_joined:info
        expr: |
          (
              group by (switch, switch_port) (fabric_neighbor_info{kind="switch", protocol="lldp"})
            unless on (switch, switch_port)
              fabric_switch_port_info
          )
          and on () fabric_switch_info
      - record: switch:fabric_ports_not_joined:count
        expr: count by (switch) (port:fabric_switch_not_joined:info)
