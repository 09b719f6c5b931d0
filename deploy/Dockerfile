# One image holds the collector and the agent. From the root of the checkout:
#   docker build -f deploy/Dockerfile --build-arg VERSION="$(deploy/version)" -t railscope .
FROM --platform=$BUILDPLATFORM golang:1.26.5-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN export CGO_ENABLED=0 GOARCH="$TARGETARCH" && \
    mkdir -p /out/usr/bin /out/usr/share/doc/railscope /data && \
    go build -trimpath -ldflags "-s -w -X railscope/internal/support/version.version=$VERSION" -o /out/usr/bin/ ./cmd/... && \
    deploy/licences ./cmd/... >/out/usr/share/doc/railscope/THIRD-PARTY-LICENSES && \
    cp LICENSE /out/usr/share/doc/railscope/ && \
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ca-certificates.crt && \
    install -d -m 1777 /out/tmp

FROM scratch
COPY --from=build /out/ /
COPY --from=build --chown=65532:65532 /data /var/lib/railscope
ENV PATH=/usr/bin
USER 65532:65532
WORKDIR /var/lib/railscope
EXPOSE 19804
ENTRYPOINT ["railscope"]
CMD ["run", "--config", "/etc/railscope/railscope.yaml"]
