package web

import (
	"embed"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
)

// ui/uplot is uPlot 1.6.32 and ui/morphdom is morphdom 2.7.8, each with its licence.
//
//go:embed ui/*.html ui/*.css ui/*.js ui/*.svg ui/uplot ui/morphdom
var embedded embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func handleDashboard(mux *http.ServeMux) {
	ui, _ := fs.Sub(embedded, "ui") // this fails only for a malformed name
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, ui, "index.html") })
	mux.Handle("GET /ui/", http.FileServerFS(embedded))
}

// underPrefix makes a handler answer beneath the external URL's path too, for a proxy that does not strip that path.
// The dashboard's links are all relative, so it works at either place.
func underPrefix(externalURL string, handler http.Handler) http.Handler {
	u, err := url.Parse(externalURL)
	if err != nil || u.Path == "" {
		return handler
	}
	stripped := http.StripPrefix(u.Path, handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == u.Path:
			http.Redirect(w, r, u.EscapedPath()+"/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, u.Path+"/"):
			stripped.ServeHTTP(w, r)
		default:
			handler.ServeHTTP(w, r)
		}
	})
}
