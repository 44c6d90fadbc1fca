# From the repository's root: npx buf generate shared/protocol --template shared/protocol/buf.gen.yaml
version: v2
clean: true
plugins:
  - local: protoc-gen-es
    out: shared/protocol/generated
    opt: [target=ts, import_extension=ts, erasable_syntax=true]
