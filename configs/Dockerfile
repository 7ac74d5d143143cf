# From the root of a checkout:  docker build -f configs/Dockerfile -t crawler .

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=0.1.0-dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X crawler/crawler/config.Version=$VERSION" -o /out/crawler ./cmd/crawler \
 && CGO_ENABLED=0 scripts/notices.sh >/out/NOTICES.txt \
 && mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/crawler /out/NOTICES.txt /
COPY --from=build --chown=65532:65532 /out/empty /data
COPY --from=build --chown=65532:65532 /out/empty /tmp
USER 65532:65532
# The dashboard listens on all of the container's interfaces, or no published port could reach it.
ENV PATH=/ XDG_CONFIG_HOME=/data/config CRAWLER_DATA=/data/node CRAWLER_DASHBOARD=:7448
VOLUME /data
WORKDIR /data
EXPOSE 7447 7448
HEALTHCHECK --interval=10s --start-period=10s CMD ["/crawler", "status"]
ENTRYPOINT ["/crawler"]
CMD ["start"]
