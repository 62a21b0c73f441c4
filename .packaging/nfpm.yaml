name: lagwatch
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: The lagwatch project
description: |-
  alerts on Kafka consumer lag
  lagwatch pages when a consumer is really falling behind, and says why, where and what to do next.
depends: [passwd]
recommends: [ca-certificates]
umask: 0o022
contents:
  - {src: .dist/stage/lagwatch, dst: /usr/bin/lagwatch}
  - {src: .packaging/lagwatch.service, dst: /usr/lib/systemd/system/lagwatch.service}
  - {src: .packaging/lagwatch.yaml, dst: /etc/lagwatch/lagwatch.yaml, type: config|noreplace}
  - {dst: /etc/lagwatch/rules.d, type: dir}
  - {src: .dist/stage/completions/lagwatch.bash, dst: /usr/share/bash-completion/completions/lagwatch}
  - {src: .dist/stage/completions/lagwatch.zsh, dst: /usr/share/zsh/vendor-completions/_lagwatch}
  - {src: .dist/stage/completions/lagwatch.fish, dst: /usr/share/fish/vendor_completions.d/lagwatch.fish}
  - {src: .dist/stage/third-party.txt, dst: /usr/share/doc/lagwatch/third-party.txt}
  - {src: README.md, dst: /usr/share/doc/lagwatch/README.md}
  - {src: docs, dst: /usr/share/doc/lagwatch/docs, type: tree}
scripts:
  postinstall: .packaging/postinstall
  preremove: .packaging/preremove
