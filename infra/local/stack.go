// Package local runs the whole gateway in one process: the production handlers
// and SDK adapters, against an AWS emulator.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/sivchari/kumo"

	"postern/functions/boot"
	"postern/shared/config"
	"postern/shared/event"
	"postern/shared/platform/cloud"
	"postern/shared/platform/sandbox"
	"postern/shared/platform/telemetry"
	"postern/shared/platform/version"
	"postern/shared/receive"
)

// DevName names the resources of `postern dev`, as sam-env.json expects.
const DevName = "postern-local"

// Options set up a local stack. Name, Config and Log are required.
type Options struct {
	// Name must be unique in the process, since kumo's state is global.
	Name   string
	Config *config.Config
	// ConfigFile is the absolute path of Config's file,
	// or empty for the default configuration. `status` compares the stack with this file.
	ConfigFile string
	Log        telemetry.Log
	Handlers   map[string]event.Handler
	// Secrets replace development values. An empty one is left absent.
	Secrets map[string]string
	// Sandbox limits what the functions call. Its zero value allows only this machine.
	Sandbox sandbox.Sandbox
	// Listen and AWS default to free loopback ports.
	Listen, AWS        string
	NoProcess, NoSweep bool
	// LogTargets adds a line to Log for each event that an AWS destination gets.
	LogTargets bool
	// Refused is told of each request that is answered 401, as receive saw it.
	Refused func(ctx context.Context, s *Stack, r receive.Request)

	// Emulator is the URL of an AWS emulator to use in place of kumo.
	Emulator string
	Now      func() time.Time
	// Transport can watch or break a function's AWS calls.
	Transport func(function string, next http.RoundTripper) http.RoundTripper
}

// Stack is a running local stack.
type Stack struct {
	// HooksURL followed by a source's name is that source's URL.
	HooksURL   string
	AWSAddress string
	// Cloud is an operator's access to the stack.
	Cloud *cloud.Stack

	functions atomic.Pointer[functions]
	standIns  *standIns
	// hasTenants means that the tenant key exists.
	hasTenants atomic.Bool
	// seeded holds the starting value that each secret was last given.
	seeded map[string]string
	// layerName differs between runs, so that an open console does not mistake a new run's
	// configuration for the old run's.
	layerName string
	options   Options
	template  template
	transport *http.Transport
	ready     chan struct{}
	running   sync.WaitGroup
	closers   []func()
}

// kumo is started once: each start rewires the same global services.
var sharedKumo = sync.OnceValue(kumo.NewServer)

// Start brings a stack up. The caller must Close it.
func Start(ctx context.Context, options Options) (*Stack, error) {
	if options.Now == nil {
		options.Now = boot.WallClock
	}
	s := &Stack{
		options: options, transport: newTransport(), ready: make(chan struct{}),
		seeded: map[string]string{}, layerName: rand.Text(),
	}
	err := s.start(ctx)
	close(s.ready)
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context) (err error) {
	o := s.options
	s.template, err = loadTemplate()
	if err != nil {
		return err
	}
	if err := s.startAWS(ctx); err != nil {
		return err
	}
	if err := s.Deploy(ctx, o.Config, o.Sandbox, o.Handlers); err != nil {
		return err
	}

	address, err := s.serve("--listen", o.Listen, http.HandlerFunc(s.serveHooks))
	if err != nil {
		return err
	}
	s.HooksURL = "http://" + address + "/hooks/"

	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.closers = append(s.closers, func() {
		stop()
		s.running.Wait()
	})
	if !o.NoProcess {
		s.running.Go(func() { s.consume(background) })
	}
	if !o.NoSweep {
		s.running.Go(func() { s.schedule(background) })
		s.running.Go(func() { s.poll(background) })
	}
	return nil
}

func (s *Stack) startAWS(ctx context.Context) error {
	o := s.options
	if o.Emulator == "" {
		o.Emulator = sharedKumo().URL
	}
	emulator, err := url.Parse(o.Emulator)
	if err != nil {
		return err
	}
	// The tenant key goes by its alias. The emulator gives a key a random id, which sam-env.json could not hold.
	names := cloud.Names{Table: o.Name, Bucket: o.Name, SecretPrefix: "postern/" + o.Name + "/", TenantKey: cloud.TenantKeyAlias(o.Name)}
	s.standIns = s.newStandIns(o.Emulator)
	g := newGate(emulator, names.Bucket, s.describe, s.standIns)
	g.tenantsPath = invokePath(tenantsFunctionName(o.Name))
	g.serveTenants = s.serveTenants
	s.AWSAddress, err = s.serve("--aws", o.AWS, g)
	if err != nil {
		return err
	}
	g.hasKumoAddress.Store(s.claimKumoAddress(g))
	cfg := AWSConfig(s.AWSAddress)
	cfg.HTTPClient = &http.Client{Transport: s.transport}
	if err := provision(ctx, cfg, s.template, &names); err != nil {
		return err
	}
	s.Cloud = cloud.Connect(cfg, names)
	return nil
}

func (s *Stack) newStandIns(emulatorURL string) *standIns {
	cfg := AWSConfig("")
	cfg.BaseEndpoint = &emulatorURL
	cfg.HTTPClient = &http.Client{Transport: s.transport}
	log := telemetry.New(slog.DiscardHandler)
	if s.options.LogTargets {
		log = s.options.Log
	}
	return &standIns{emulator: cfg, log: log, queues: map[string]localQueue{}}
}

// serve listens, and returns an address at which this machine reaches the listener.
func (s *Stack) serve(flag, address string, handler http.Handler) (string, error) {
	listener, err := net.Listen("tcp", cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return "", fmt.Errorf("%w; choose another address with %s", err, flag)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	s.closers = append(s.closers, func() { _ = server.Close() })
	bound := *listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	return bound.String(), nil
}

// describe answers a command's question about the stack. Both results are nil if the stack failed to start.
func (s *Stack) describe() (outputs map[string]string, files config.Files) {
	<-s.ready
	if s.functions.Load() == nil {
		return nil, nil
	}
	return s.Outputs(), s.Config().Files()
}

// Outputs returns the same outputs as template.yaml declares.
func (s *Stack) Outputs() map[string]string {
	names := s.Cloud.Names
	outputs := map[string]string{
		"HooksUrl": s.HooksURL, "Config": s.options.ConfigFile, "Table": names.Table, "QueueUrl": names.QueueURL,
		"DeadLetterQueueUrl": names.DeadLetterURL, "Bucket": names.Bucket, "SecretPrefix": names.SecretPrefix,
		"ProcessConcurrency": strconv.Itoa(s.template.Parameters.Concurrency.Default), "Release": version.Current,
		"ConfigLayer": fmt.Sprintf("arn:aws:lambda:us-east-1:000000000000:layer:%s:%d", s.layerName, s.Config().Layer),
	}
	if s.hasTenants.Load() {
		outputs["TenantsFunction"] = tenantsFunctionName(s.options.Name)
		outputs["TenantKeyArn"] = names.TenantKey
	}
	return outputs
}

// Close stops the stack.
func (s *Stack) Close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
	s.transport.CloseIdleConnections()
}

// AWSConfig reaches a local stack's --aws address, and takes nothing from the environment.
func AWSConfig(address string) aws.Config {
	return aws.Config{
		Region: "us-east-1", Credentials: cloud.LocalCredentials, BaseEndpoint: aws.String("http://" + address),
		HTTPClient: &http.Client{Transport: newTransport()},
	}
}
