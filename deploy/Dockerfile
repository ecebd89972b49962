# Build from the repository's root: docker build -f deploy/Dockerfile -t drydock .
# Only BuildKit sets BUILDPLATFORM. Without buildx, Docker and Compose use the classic builder.
FROM --platform=${BUILDPLATFORM:-linux} golang:1.26 AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOWORK=off
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /drydock ./cmd/drydock

# Agents and toolchains are not here: they belong in the sandboxes' image.
FROM alpine:3
RUN apk add --no-cache ca-certificates git openssh-client \
 && adduser -D -u 65532 -h /var/lib/drydock drydock
COPY --from=build /drydock /usr/local/bin/drydock
ENV DRYDOCK_HOME=/var/lib/drydock
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["drydock"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
