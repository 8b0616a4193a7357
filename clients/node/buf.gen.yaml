# Every build makes src/generated afresh from the server's own .proto files.
version: v2
clean: true
inputs:
  - directory: ../../proto
    paths: [../../proto/voronoid_proto/v1]
plugins:
  - local: protoc-gen-ts_proto
    out: src/generated
    strategy: all
    opt:
      - forceLong=bigint
      - importSuffix=.js
      - outputIndex=true
      - outputServices=generic-definitions
      - outputJsonMethods=false
      - useExactTypes=false
      - stringEnums=true
      - enumsAsLiterals=true
      - removeEnumPrefix=true
